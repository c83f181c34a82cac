// A player is nothing but a secret key, which their own device makes.

/** Makes the key of a new player. Whoever keeps it keeps their name, ratings and records. */
export function createKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
