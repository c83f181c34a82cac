// One match on screen: views come in, pictures and inputs go out.

import { Assets } from "../assets.js";
import { MatchReader } from "../client/match-reader.js";
import { Table } from "../client/table.js";
import { byId, make, reducedMotion, setText } from "../dom.js";
import { Camera } from "../draw/camera.js";
import { Effects } from "../draw/effects.js";
import { drawLayers } from "../draw/layers.js";
import { drawChannels, drawMarker } from "../draw/marks.js";
import { drawFloor, drawWalls, readTheme } from "../draw/terrain.js";
import { Tiles } from "../draw/tiles.js";
import { drawInput } from "../input/overlay.js";
import { Choices } from "./choices.js";
import { ControlBar } from "./control-bar.js";
import { Figures } from "./figures.js";
import { Hud } from "./hud.js";
import { Input } from "./input.js";
import { askToLeave } from "./leaving.js";
import { showResults, showStatistics } from "./results.js";
import { Sounds } from "./sounds.js";
import { TableTalk } from "./table-talk.js";

/** @import { Happening } from "../client/decoder.js" */
/** @import { Moment } from "../client/moment.js" */
/** @import { MatchLink, Pair, ReplyOf, ShownResult, Source } from "../client/types.js" */
/** @import { SendInput } from "./input.js" */
/** @import { Speaker } from "./speaker.js" */

/** Whatever crosses the screen faster than this many times a second has teleported. */
const LEAP_SCREENS_PER_S = 2;
/** Events older than this, as after a spell in the background, are not worth showing. */
const STALE_MS = 1000;
/** Sounds of a match's first second may come before the page can play them, and wait until it can. */
const OPENING_MS = 1000;
const MOST_PIXEL_RATIO = 2;

export class Match {
  /** How it ended, once that is known. @type {ShownResult | null} */
  result = null;
  /** Whether this page has a seat in an undecided match that other people play too. */
  hasCompany = false;
  /** Whether leaving now would forfeit a rated match. */
  isAtStake = false;
  #isOver = false;
  #canvas = byId("stage", HTMLCanvasElement);
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d", { alpha: false }));
  #closing = new AbortController();
  #effects = new Effects();
  #hud = new Hud();
  #focus = { entity: 0, since: 0 };
  #drawnAt = performance.now();
  /** Why no frames are running, as the server and as the page's own peer see it. */
  #notices = { server: "", peer: "" };
  /** The `view.statistic` rows of the newest view. */
  #statistics = Table.EMPTY;
  #guests;
  #setup;
  #sounds;
  #assets;
  #tiles;
  #reader;
  #camera;
  #input;
  #choices;
  #controlBar;
  #figures;
  #talk;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {MatchLink} link
   * @param {Speaker} speaker
   * @param {number | null} people for a match with no server, how many share this page. They have the first seats
   */
  constructor(setup, link, speaker, people = null) {
    const { signal } = this.#closing;
    /** @type {SendInput} */
    const send = (held, presses, guest) => {
      const seen = Math.round(this.playhead);
      if (setup.seat !== null) link.send({ type: "input", held, presses, seen, seat: guest });
    };
    const tell = (/** @type {string} */ text) => this.#hud.tell(text);
    this.#setup = setup;
    this.#guests = (people ?? 1) - 1;
    this.#assets = new Assets(setup.assets);
    this.#tiles = new Tiles(setup.assets);
    this.#reader = new MatchReader(setup, people !== null);
    this.#camera = new Camera(setup.map.size);
    this.#sounds = new Sounds(speaker, this.#assets, this.#camera, signal);
    this.#choices = new Choices(setup.seat === null ? null : link, this.#camera, tell, signal);
    this.#input = new Input(setup, this.#guests, this.#camera, send, tell, signal);
    this.#controlBar = new ControlBar(this.#input.keymap.bindings, setup.frameMs);
    this.#figures = new Figures(link, signal);
    this.#talk = new TableTalk(setup, link, (item) => this.#hud.post(item), people === null, signal);
    byId("menu-leave").addEventListener("click", () => this.#leaveFromMenu());

    byId("match-title").textContent = setup.title;
    byId("match-map").textContent = setup.map.title;
    byId("match").classList.toggle("secret", Boolean(setup.isSecret));
    byId("results").hidden = true;
    showStatistics(Table.EMPTY);
    this.#canvas.focus();
    const loop = () => {
      if (signal.aborted) return;
      requestAnimationFrame(loop);
      this.#frame(performance.now());
    };
    loop();
  }

  /** It aborts when the match leaves the screen. */
  get closing() {
    return this.#closing.signal;
  }

  /** The frame on screen. */
  get playhead() {
    return this.#reader.playhead;
  }

  /** How many times faster than life the views come. */
  set speed(/** @type {number} */ speed) {
    this.#reader.speed = speed;
  }

  /**
   * The point of the map that lies under a point of the window.
   * @param {[number, number]} point
   */
  toMap(point) {
    return this.#camera.toMap(point);
  }

  /** Forgets all but the camera, for views that start afresh at another time of the same match. */
  restart() {
    this.#reader = new MatchReader(this.#setup);
    this.#effects = new Effects();
    this.#hud = new Hud();
  }

  /**
   * Expects views that start afresh from elsewhere, and glides from the last picture to them.
   * @param {boolean} isPrompt whether they are made on this device as time passes
   */
  changeSource(isPrompt) {
    this.#reader.changeSource(isPrompt);
  }

  /** @param {Source} source */
  explain(source) {
    if (source.runsOn === "server") return this.showSource([["Runs on", `the server: ${source.reason}`]], null);
    const way = source.usesWebTransport ? "WebTransport" : "WebSocket";
    this.showSource([["Runs on", "this device"], ["Datagrams by", way], ...source.figures], source.notice);
  }

  /**
   * Says where the match runs.
   * @param {[string, string][]} figures
   * @param {string | null} notice
   */
  showSource(figures, notice) {
    this.#figures.source = figures;
    this.#notices.peer = notice ?? "";
    this.#showNotice();
  }

  /** @param {Uint8Array} bytes */
  view(bytes) {
    const now = performance.now();
    const view = this.#reader.add(bytes, now, ({ frame, row }) => {
      const isOpeningSound = frame * this.#setup.frameMs <= OPENING_MS && row.layout.name === "view.sound";
      if (isOpeningSound) this.#sounds.playWhenReady(row, now);
      return isOpeningSound;
    });
    this.#figures.views++;

    const statistics = view.tables.get("view.statistic") ?? Table.EMPTY;
    if (this.result && statistics !== this.#statistics) showStatistics(statistics);
    this.#statistics = statistics;
  }

  /** @param {ReplyOf<"status">} status */
  status(status) {
    const { faults, notice, figures } = status;
    this.#talk.status(status);
    this.#notices.server = notice ?? "";
    this.#showNotice();
    this.#figures.remote = figures;
    const problems = [...this.#input.warnings, ...faults];
    const list = byId("problems");
    if (list.textContent !== problems.join("")) list.replaceChildren(...problems.map((text) => make("li", "", text)));
    this.#followResult(status);
    const { seat } = this.#setup;
    const isPlaying = seat !== null && !this.result && !status.isOver;
    const hasOthers =
      this.#guests === 0 && status.players.some((player, index) => index !== seat && !player.computer && !player.left);
    this.isAtStake = isPlaying && status.recovery.rated;
    this.hasCompany = this.isAtStake || (isPlaying && hasOthers);
    setText(byId("leave"), this.isAtStake ? "Forfeit" : "Leave");
  }

  #showNotice() {
    setText(byId("standstill"), this.#notices.server || this.#notices.peer);
  }

  /**
   * The results come up when the match is decided, and again if its game goes on to an end.
   * @param {ReplyOf<"status">} status
   */
  #followResult({ players, ranks, forfeits = [], excused = [], unrated = null, isOver }) {
    const { launch, title } = this.#setup;
    // People who share a page have no one verdict.
    const seat = this.#guests > 0 ? null : this.#setup.seat;
    const [before, wasOver] = [this.result, this.#isOver];
    this.result = ranks ? { launch, title, seat, players, ranks, forfeits, excused, unrated } : null;
    this.#isOver = isOver;
    if (this.result && !before) showStatistics(this.#statistics);
    if (this.result && (!before || isOver !== wasOver)) showResults(this.result, !isOver);
    // A recording has been wound back.
    if (before && !this.result) byId("results").hidden = true;
  }

  close() {
    this.#closing.abort();
  }

  /** A click that a script makes on Leave skips its question, so the question is asked here. */
  #leaveFromMenu() {
    const leave = () => byId("leave").click();
    if (this.hasCompany) askToLeave(this.isAtStake, leave, this.closing);
    else leave();
  }

  /** @param {number} now */
  #frame(now) {
    const elapsed = Math.min(now - this.#drawnAt, 100);
    this.#drawnAt = now;
    const ratio = this.#resize();
    const camera = this.#camera;
    const next = this.#reader.advance(now, (camera.width / camera.scale) * LEAP_SCREENS_PER_S);
    if (!next) return;
    const { moment, events } = next;
    const focus = this.#findFocus(moment, now);
    // People who share a page see the whole map.
    camera.update(this.#guests > 0 ? null : focus, this.#input.current.hover, elapsed);
    for (const event of events) this.#play(event, now);
    this.#sounds.update(moment, now, this.#isOver);

    const context = this.#context;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.fillStyle = "#090a0e";
    context.fillRect(0, 0, camera.width + 1, camera.height + 1);
    const [shakeX, shakeY] = this.#effects.shake(camera, elapsed);
    context.translate(shakeX, shakeY);
    this.#paint(moment, now);

    this.#hud.update(moment);
    this.#controlBar.update(moment, this.#input, this.#focus.entity, camera.free);
    this.#choices.update(moment);
    this.#input.update(now, focus && [focus.x, focus.y], elapsed);
    this.#input.updateGuests(now, (seat) => placeOfFocus(moment, seat), elapsed);
    this.#figures.pictureDrawn(now, this.#reader.delayMs);
  }

  /**
   * @param {Moment} moment
   * @param {number} now
   */
  #paint(moment, now) {
    const context = this.#context;
    const camera = this.#camera;
    const { map } = this.#setup;
    const theme = readTheme(moment.table("view.theme"));
    context.lineCap = context.lineJoin = "round";
    drawFloor(context, camera, map, theme);
    this.#tiles.draw(context, camera);
    // A map's tiles show its walls themselves.
    const walls = () => this.#tiles.isShown || drawWalls(context, camera, map, theme);
    const rings = () => {
      const ageMs = reducedMotion.matches ? Infinity : now - this.#focus.since;
      drawMarker(context, camera, moment, this.#focus.entity, ageMs);
      drawChannels(context, camera, moment);
    };
    drawLayers(context, camera, moment, this.#assets, walls, rings);
    this.#effects.draw(context, camera, now);
    for (const seat of [this.#input.seat, ...this.#input.guests]) drawInput(context, camera, seat);
  }

  /** Fits the canvas to the window, and gives the device pixels in a CSS pixel. */
  #resize() {
    const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    const width = Math.round((this.#camera.width = Math.max(1, innerWidth)) * ratio);
    const height = Math.round((this.#camera.height = Math.max(1, innerHeight)) * ratio);
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
    return ratio;
  }

  /**
   * @param {Moment} moment
   * @param {number} now
   */
  #findFocus(moment, now) {
    const table = moment.table("view.focus");
    const row = moment.ownRow(table);
    const entity = row >= 0 && moment.locate(table.entities[row]) ? table.entities[row] : 0;
    if (entity !== this.#focus.entity) this.#focus = { entity, since: now };
    return entity === 0 ? null : { x: moment.x, y: moment.y, width: table.number(row, "width") };
  }

  /**
   * @param {Happening} happening
   * @param {number} now
   */
  #play({ frame, row: event }, now) {
    const { name } = event.layout;
    if (name === "view.notice") this.#hud.notice(event);
    else if ((this.playhead - frame) * this.#setup.frameMs > STALE_MS) return;
    else if (name === "view.sound") this.#sounds.play(event);
    else this.#effects.add(event, now);
  }
}

/**
 * Where a seat's own entity is.
 * @param {Moment} moment
 * @param {number} seat
 * @returns {Pair | null}
 */
function placeOfFocus(moment, seat) {
  const table = moment.table("view.focus");
  const row = moment.ownRow(table, seat);
  return row >= 0 && moment.locate(table.entities[row]) ? [moment.x, moment.y] : null;
}
