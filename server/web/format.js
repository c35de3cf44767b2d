// Numbers and languages, as people write them.

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language", languageDisplay: "standard" });

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(milliseconds) {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

export function size(bytes) {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function facts(...parts) {
  return parts.filter(Boolean).join(" · ");
}

export function languageName(tag) {
  try {
    return LANGUAGE_NAMES.of(tag);
  } catch {
    return tag; // a model's own code need not be well-formed BCP 47
  }
}

export function languageChoices(tags) {
  return tags.map((tag) => [tag, languageName(tag)]).sort(([, one], [, other]) => one.localeCompare(other));
}
