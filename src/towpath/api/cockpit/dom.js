// Views describe what should be on the page, and `render` changes only what differs from their last description.
// That keeps typing, focus, selection and scrolling through a live update. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** `h("a.button.quiet", { href }, "text")`. The props `key`, `style`, `on…` and `created` are not attributes. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const props = isProps(rest[0]) ? { ...rest.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(" ") || null;
  const children = rest.flat(Infinity).map((child) => (typeof child === "number" ? String(child) : child));
  return new Description(tag, props, children);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

function isProps(value) {
  return value?.constructor === Object;
}

export function render(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [described.get(node)?.identity, node]));
  const nodes = identify([children].flat(Infinity)).map(([identity, child]) => {
    const node = old.get(identity) ?? create(parent, child);
    update(node, child, identity);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  arrange(parent, nodes);
}

/** A child is known by its key, or else by how many of its kind came before, so a new sibling does not displace it. */
function identify(children) {
  const seen = new Map();
  return children.filter(Boolean).map((child) => {
    const kind = child.tag ? `${child.tag} ${child.props.key ?? child.props.class?.split(" ")[0]}` : "text";
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, child];
  });
}

function create(parent, child) {
  if (!child.tag) return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child, identity) {
  const before = described.get(node)?.child;
  described.set(node, { identity, child });
  if (before === child) return;
  if (!child.tag) {
    node.data = child;
    return;
  }
  for (const name of Object.keys({ ...before?.props, ...child.props })) {
    if (before?.props[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  render(node, child.children);
  if (!before) child.props.created?.(node);
}

function setProp(node, name, value) {
  if (name === "key" || name === "created") return;
  // A handler's result is dropped, since a false one would cancel the event.
  if (name.startsWith("on")) node[name] = value ? (event) => void value(event) : null;
  else if (name === "style") Object.entries(value ?? {}).forEach((entry) => node.style.setProperty(...entry));
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** Moving a node would blur it, so the one with the focus stays put and the others move around it. */
function arrange(parent, nodes) {
  let next = null;
  for (const node of nodes.toReversed()) {
    const isInPlace = node.parentNode === parent && node.nextSibling === next;
    if (!isInPlace && !node.contains(document.activeElement)) parent.insertBefore(node, next);
    next = node;
  }
}
