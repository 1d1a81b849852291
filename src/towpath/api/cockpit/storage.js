// What survives a reload. A browser may forbid storage, and the page must work without it.

export function recall(name) {
  try {
    return localStorage.getItem(`towpath.${name}`);
  } catch {
    return null;
  }
}

export function forget(name) {
  try {
    localStorage.removeItem(`towpath.${name}`);
  } catch {
    // Then nothing was kept.
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(`towpath.${name}`, value);
  } catch {
    // It then lasts until the page is closed.
  }
}
