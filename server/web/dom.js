// Builds elements. A string is always added as text, so nothing that a model or a file says can be markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function svgElement(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Leaves equal text alone, which keeps a selection in it and keeps a screen reader from repeating it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** `choices` are [value, label] pairs. The user's choice stays while it is on offer. */
export function setOptions(select, choices, preferred = []) {
  const values = choices.map(([value]) => value);
  if (String(values) === String([...select.options].map((option) => option.value))) return;
  const chosen = [select.value, ...preferred].find((value) => values.includes(value));
  select.replaceChildren(
    ...choices.map(([value, label]) => new Option(label, value, false, value === chosen)),
  );
}
