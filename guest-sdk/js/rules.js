// Declaring a script: its systems, abilities, controls, parameters and assets.

import { Command, applied, beginCall, endCall, pending, queue, sleepUntilControls } from "./batch.js";
import { abilitySystem, timersOf } from "./caster.js";
import { AIM, Actor, Body, Owner, Position, Remember, Verdict } from "./common.js";
import { call, checkKind, host, indexes } from "./host.js";
import { keep } from "./keep.js";
import { _EVENTS } from "./view-rows.js";
import { World } from "./world.js";

/** @import { Caster } from "./caster.js" */
/** @import { Component, Effect, Event } from "./data.js" */
/** @import { Control, Parameter } from "./settings.js" */
/** @import { Asset } from "./view.js" */

/**
 * A system's place in the frame, and what it may touch. The host enforces both.
 * @typedef {object} Access
 * @property {"setup" | "input" | "act" | "motion" | "adjust" | "resolve" | "react" | "show"} [stage] `act`, unless
 *   `adjusts`, `resolves` or `drives` needs another.
 * @property {string[]} [after] Other scripts' systems that run before it, as `SCRIPT.NAME`.
 * @property {string[]} [before] Those that run after it.
 * @property {Component<any>[]} [reads] Read, beyond the query.
 * @property {Component<any>[]} [rewinds] Read now, and as a player saw them.
 * @property {Component<any>[]} [writes] Read, set and removed. Changes to the query's rows of these are stored.
 * @property {Component<any>[]} [spawns] It creates entities, and writes these.
 * @property {boolean} [despawns] It destroys entities.
 * @property {Effect<any>[]} [posts] Asked for, through `world.post`.
 * @property {Effect<any>[]} [adjusts] Changed or cancelled, through `world.handle`.
 * @property {Effect<any>[]} [resolves] Carried out by this system alone, through `world.handle`.
 * @property {Effect<any>[]} [observes] Read through `world.applied`.
 * @property {boolean} [drives] It operates the controls of computer seats.
 * @property {boolean} [referees] It reports progress and ends the match. Only in a variant script.
 * @property {boolean} [needsRows] It is skipped in frames in which its query has no entity.
 * @property {boolean} [needsEffects] It is skipped in frames in which it has no effect to handle or observe.
 * @property {Control[]} [needsControls] It is skipped in frames in which no seat operates any of these.
 */

/**
 * Every entity that has all the components of a query, in order of creation.
 * @template {readonly Component<any>[]} Q
 * @typedef {[entity: number, ...{-readonly [Nth in keyof Q]: Q[Nth] extends Component<infer T> ? T : never}][]} Query
 */

/** @typedef {(entities: Uint32Array, columns: Uint32Array[]) => Uint32Array[]} Runner */

const ACCESS =
  "query stage after before reads rewinds writes spawns despawns posts adjusts resolves observes drives referees " +
  "needsRows needsEffects needsControls";

/** @type {Record<string, any[]>} */
const manifest = { components: [], effects: [], events: [], controls: [], parameters: [], assets: [], systems: [] };
/** @type {number[]} */
const rewound = [];
/** @type {Runner[]} */
const runners = [];

/**
 * The index of something in its list of the manifest, where it is added if it is new.
 * @param {{name: string, _noun: string, _declaration: () => unknown}} item
 * @param {string} noun
 */
function intern(item, noun) {
  checkKind(item, noun);
  if (!indexes.has(item)) indexes.set(item, manifest[`${noun}s`].push(item._declaration()) - 1);
  // A script hears verdicts in order to change records.
  if (item === Verdict) intern(Remember, "event");
  return /** @type {number} */ (indexes.get(item));
}

/**
 * @param {string} name
 * @param {Access} access
 * @param {(readonly [Component<any>, boolean])[]} columns
 * @param {Runner} runner
 */
function addSystem(name, access, columns, runner) {
  const stray = Object.keys(access).find((key) => !ACCESS.split(" ").includes(key));
  if (stray) throw new TypeError(`the system \`${name}\` has the option \`${stray}\`; there are: ${ACCESS}`);
  if (typeof access.after === "string" || typeof access.before === "string") {
    throw new TypeError(`the system \`${name}\` needs lists of names for \`after\` and \`before\``);
  }
  const list = (/** @type {string} */ noun, /** @type {(any[] | undefined)[]} */ ...lists) =>
    Uint32Array.from(lists.flatMap((items = []) => items.map((item) => intern(item, noun))));
  const { adjusts, resolves, drives, spawns } = access;
  rewound.push(...list("component", access.rewinds));
  manifest.systems.push({
    name,
    stage: access.stage ?? (adjusts ? "adjust" : resolves ? "resolve" : drives ? "input" : "act"),
    after: access.after ?? [],
    before: access.before ?? [],
    columns: columns.map(([component, write]) => ({ component: intern(component, "component"), write })),
    reads: list("component", access.reads, access.rewinds),
    writes: list("component", access.writes, spawns),
    posts: list("effect", access.posts),
    handles: list("effect", adjusts, resolves),
    observes: list("effect", access.observes),
    powers: { spawn: !!spawns, despawn: !!access.despawns, drive: !!drives, referee: !!access.referees },
  });

  const { handles, observes } = manifest.systems.at(-1);
  const controls = [...list("control", access.needsControls)];
  // The host may call a system that has asked to sleep, so its needs are checked here too.
  const hasWork = (/** @type {Uint32Array} */ entities) => {
    if (access.needsRows) {
      queue(Command.SLEEP_UNTIL_ROWS, 0);
      if (!entities.length) return false;
    }
    if (access.needsEffects) {
      queue(Command.SLEEP_UNTIL_EFFECTS, 0);
      const effects = [...Array.from(handles, pending), ...Array.from(observes, applied)];
      if (!effects.some((rows) => rows.length)) return false;
    }
    if (!controls.length) return true;
    sleepUntilControls(controls);
    return controls.some((control) => host.players.operating(control).length);
  };
  const unchanged = (/** @type {Uint32Array[]} */ words) => words.filter((_, nth) => columns[nth][1]);
  const hasNeeds = access.needsRows || access.needsEffects || controls.length;
  runners.push(
    hasNeeds ? (entities, words) => (hasWork(entities) ? runner(entities, words) : unchanged(words)) : runner,
  );
}

/** Collects what a script declares. Within a stage, its systems run in the order that they are added. */
export class Rules {
  /**
   * Adds a system, which runs once in every frame.
   * @template {readonly Component<any>[]} const Q
   * @param {string} name
   * @param {Access & {query?: Q}} access
   * @param {(world: World, rows: Query<Q>) => void} system
   */
  system(name, access, system) {
    const world = new World();
    const columns = (access.query ?? []).map((type) => /** @type {const} */ ([type, !!access.writes?.includes(type)]));
    const types = columns.map(([type]) => type);
    const written = [...columns.keys()].filter((nth) => columns[nth][1]);
    addSystem(name, access, columns, (entities, words) => {
      /** @type {any[]} */
      const rows = [];
      for (let index = 0, count = entities.length; index < count; index++) {
        const row = [entities[index]];
        for (let nth = 0; nth < types.length; nth++) row.push(types[nth]._load(words[nth], index));
        rows.push(row);
      }
      // The system may sort its list, and the rows have to go back in their own order.
      if (/** @type {unknown} */ (system(world, rows.slice())) instanceof Promise) {
        throw new TypeError(`the system \`${name}\` is async, which only an ability may be`);
      }
      return written.map((nth) => types[nth]._encode(rows.map((row) => row[nth + 1])));
    });
  }

  /**
   * Adds an ability: a system, named after its control, that runs `cast` for each `Actor` whose seat operates the
   * control while it is neither casting it nor cooling down. It may read `Position`, `Owner`, `Body` and `Actor`.
   * @param {Control} control
   * @param {Access} access
   * @param {(me: Caster) => unknown} cast
   */
  ability(control, access, cast) {
    const timers = timersOf(control);
    this.control(AIM).control(control);
    const more = { reads: [Position, Body, ...(access.reads ?? [])], writes: [timers, ...(access.writes ?? [])] };
    const columns = [Actor, Owner].map((type) => /** @type {const} */ ([type, false]));
    addSystem(control.name, { ...access, ...more }, columns, abilitySystem(control, timers, cast));
  }

  /**
   * Declares a control. Players see them in the order that they are declared.
   * @param {Control} control
   */
  control(control) {
    intern(control, "control");
    return this;
  }

  /**
   * Declares a parameter.
   * @param {Parameter<any>} parameter
   */
  parameter(parameter) {
    intern(parameter, "parameter");
    return this;
  }

  /**
   * Declares images, sounds and data files.
   * @param {Asset[]} assets
   */
  assets(...assets) {
    manifest.assets.push(...assets.map((asset) => asset._fileName));
    return this;
  }

  /**
   * Declares a cosmetic event of your own. Those of `view` need no declaring.
   * @param {Event<any>} event
   */
  event(event) {
    intern(event, "event");
    return this;
  }

  /**
   * Declares private state that the script's next version takes over in a live swap, property by property. One that
   * is new, or whose initial value has another type, starts afresh. Values may be JSON, `Map`, `Set` and `Vec2`.
   * @param {string} name
   * @param {Record<string, unknown>} state
   */
  keep(name, state) {
    keep(name, state);
    return this;
  }
}

/**
 * Runs a system. Returns the columns that it has written, and its last commands.
 * @param {number} system
 * @param {number} tick
 * @param {Uint32Array} entities
 * @param {Uint32Array[]} columns
 * @param {Uint32Array} extras
 */
function runWithLists(system, tick, entities, columns, extras) {
  call.inFrame = true;
  call.tick = tick;
  call.random = undefined;
  call.frameMs ||= host.context.frameMs();
  beginCall(extras);
  const written = runners[system](entities, columns);
  // What the system has left to promises is still a part of this call.
  host.runJobs();
  return [written, endCall()];
}

/** @type {(system: number, tick: number, entities: Uint32Array, columns: Uint32Array[]) => unknown} */
function run(system, tick, entities, columns) {
  const [written, commands] = runWithLists(system, tick, entities, columns, new Uint32Array());
  host.batch.apply(commands);
  return written;
}

/**
 * The interfaces `systems` and `list-call` of a script.
 * @param {(rules: Rules) => void} declare
 */
export function systemsOf(declare) {
  const rules = new Rules();
  for (const event of _EVENTS) rules.event(event);
  declare(rules);
  return { systems: { describe: () => ({ ...manifest, rewound }), run }, listCall: { runWithLists } };
}
