// The parts that every panel's curl and Python share. They name the key's variable, and never see the key.

import { BASE_URL } from "./api.js";
import { json, python, shellWord } from "./quoting.js";

export function curl(path, ...options) {
  const lines = [
    `curl ${shellWord(BASE_URL + path)}`,
    '-H "Authorization: Bearer $QUINTET_API_KEY"',
    ...options,
  ];
  return lines.join(" \\\n  ");
}

/** A command that posts the JSON on its standard input. */
export function curlPiped(path, ...options) {
  return curl(path, '-H "Content-Type: application/json"', [...options, "-d @-"].join(" "));
}

/** A quoted here-document needs no escapes and has no size limit, and no line of JSON can be its end. */
export function curlJson(path, body) {
  return `${curlPiped(path, ...(body.stream ? ["-N"] : []))} <<'JSON'\n${json(body)}\nJSON`;
}

/** A whole program. The SDK insists on some key, even where the server wants none. */
export function program(lines, modules = []) {
  return [
    ...["os", ...modules].sort().map((name) => `import ${name}`),
    "from openai import OpenAI",
    "",
    "client = OpenAI(",
    `    base_url=${python(BASE_URL)},`,
    '    api_key=os.getenv("QUINTET_API_KEY", "none"),',
    ")",
    ...lines,
  ].join("\n");
}

/** The lines of a call that pass `values` by name. */
export function keywords(values) {
  return Object.entries(values).map(([name, value]) => `    ${name}=${python(value, "    ")},`);
}
