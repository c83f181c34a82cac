// Functions that run in the page, and look at what it draws.

/**
 * Waits until the player's own fighter stands still, and presses a key just after a picture. Gives the pictures and the
 * time until one shows that it has moved.
 */
export async function keyToPicture(code) {
  const { Camera } = await import("/draw/camera.js");
  const { update } = Camera.prototype;
  const nextPlace = () =>
    new Promise((resolve) => {
      Camera.prototype.update = function (focus, ...rest) {
        update.call(this, focus, ...rest);
        resolve(`${focus?.x} ${focus?.y}`);
      };
    });
  const stage = document.getElementById("stage");
  const key = (type) => stage.dispatchEvent(new KeyboardEvent(type, { code, bubbles: true }));

  let place;
  for (let still = 0; still < 20;) {
    const next = await nextPlace();
    still = next === place ? still + 1 : 0;
    place = next;
  }
  const began = performance.now();
  key("keydown");
  let pictures = 1;
  while ((await nextPlace()) === place && pictures < 100) pictures++;
  key("keyup");
  Camera.prototype.update = update;
  return { pictures, ms: performance.now() - began };
}
