// What is printed on the keys. Controls go by a key's place, so `KeyW` is the Z of a French keyboard.

/** @type {Map<string, string>} */
const printed = new Map();

/** The keys whose names do not say what they show. A row of digits shows its digits in every layout. */
const LETTERED = /^(Key.|Bracket.*|Semicolon|Quote|Backquote|Backslash|Comma|Period|Slash|Minus|Equal|Intl.*)$/;

/** @param {string} code */
export function printedOn(code) {
  return printed.get(code);
}

/** Chromium tells a secure page the whole layout. Elsewhere each key is learnt when it is first pressed. */
export function learnLayout() {
  const { keyboard } = /** @type {{ keyboard?: { getLayoutMap(): Promise<Map<string, string>> } }} */ (navigator);
  keyboard?.getLayoutMap().then(
    (layout) => layout.forEach((text, code) => printed.has(code) || learn(code, text)),
    () => {},
  );
  addEventListener("keydown", learnFromPress, { capture: true });
}

/** @param {KeyboardEvent} event */
function learnFromPress({ code, key, shiftKey, altKey, ctrlKey }) {
  if (!shiftKey && !altKey && !ctrlKey) learn(code, key);
}

/**
 * @param {string} code
 * @param {string} text
 */
function learn(code, text) {
  // Keyboards for other scripts show the Latin letters too.
  const isLatin = /^[\p{Script=Latin}\p{P}\p{S}]$/u.test(text);
  if (LETTERED.test(code) && isLatin) printed.set(code, text === "ß" ? text : text.toUpperCase());
}
