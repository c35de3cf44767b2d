// Any text as a word of a POSIX shell, as JSON, or as a Python literal.

// JSON leaves these raw, but a terminal would act on them or show the line in another order.
const UNPRINTABLE = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const PLAIN_WORD = /^[\w./:@-][\w./:@=-]*$/;

export function shellWord(text) {
  return PLAIN_WORD.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The argument of curl's -F for a file. curl parses it again, and gives `;`, `,` and `-` meanings. */
export function curlUpload(field, name) {
  const path = /^\w[\w.-]*$/.test(name) ? name : `"./${name.replace(/["\\]/g, "\\$&")}"`;
  return shellWord(`${field}=@${path}`);
}

export function json(value) {
  return literal(value, "", "  ", jsonScalar);
}

/** `indent` is that of the line where the literal starts. A JSON string is a Python string too. */
export function python(value, indent = "") {
  const scalar = (item) => (item === true ? "True" : item === false ? "False" : jsonScalar(item));
  return literal(value, indent, "    ", scalar);
}

function jsonScalar(value) {
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(UNPRINTABLE, escaped);
}

/** One item a line, except that an inner object such as a chat message stays on one. */
function literal(value, indent, step, scalar) {
  if (typeof value !== "object") return scalar(value);
  const inner = (item) => literal(item, indent + step, step, scalar);
  const [open, items, close] = Array.isArray(value)
    ? ["[", value.map(inner), "]"]
    : ["{", Object.entries(value).map(([name, item]) => `${scalar(name)}: ${inner(item)}`), "}"];
  if (indent && !Array.isArray(value)) return open + items.join(", ") + close;
  return `${open}\n${items.map((item) => indent + step + item).join(",\n")}\n${indent}${close}`;
}
