// For what is costly to compute: an open page may take only a small share of the server's time.
// What the person has just done is shown at once all the same.

import { postsMade } from "./api.js";

const REST_FOR_EACH_MS = 10;

export function paced(load) {
  let restUntil = 0;
  let postsShown = 0;
  return async () => {
    const [began, posts] = [performance.now(), postsMade()];
    if (began < restUntil && posts === postsShown) return;
    await load();
    postsShown = posts;
    restUntil = performance.now() + (performance.now() - began) * REST_FOR_EACH_MS;
  };
}
