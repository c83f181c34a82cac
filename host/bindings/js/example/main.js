/// <reference types="vite/client" />
// Retick's `arena` in 3D. This file joins the client to the menu, the controls and the scene.

import { Client, createKey } from "retick";

import { showHud, showStatus } from "./hud.js";
import { Input } from "./input.js";
import { Stage } from "./stage.js";

/** @import { Game } from "./arena.js" */

// A page that the server itself serves needs no address.
const server = import.meta.env.VITE_SERVER ?? location.href;
// The built-in page keeps its key under this name too, so players keep their ratings if this page replaces it.
const key = (localStorage["retick.key"] ??= createKey());

/** @type {Client<Game>} */
const client = new Client(server, { key, storage: sessionStorage });
const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("stage"));
const menu = /** @type {HTMLFormElement} */ (document.getElementById("menu"));
const stage = new Stage(canvas);
const input = new Input(client, canvas, (pointer) => stage.toMap(pointer));

menu.addEventListener("submit", (event) => {
  event.preventDefault();
  client.play({ name: menu.player.value, variants: ["arena"] });
});

requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  input.aim();
  const picture = client.update();
  menu.hidden = client.stage !== "lobby" && client.stage !== "ended";
  showStatus(client);
  if (!picture) return;
  stage.draw(picture, now);
  showHud(picture);
});
