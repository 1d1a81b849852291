// For what is costly to compute: an open page may take only a small share of the server's time.

const REST_FOR_EACH_MS = 10;

export function paced(load) {
  let restUntil = 0;
  return async () => {
    const began = performance.now();
    if (began < restUntil) return;
    await load();
    restUntil = performance.now() + (performance.now() - began) * REST_FOR_EACH_MS;
  };
}
