// How any part asks for the page to be drawn or loaded again, without knowing who does it.

const requests = new EventTarget();

export const redraw = () => requests.dispatchEvent(new Event("redraw"));
export const refresh = () => requests.dispatchEvent(new Event("refresh"));
export const onRequest = (name, listener) => requests.addEventListener(name, listener);
