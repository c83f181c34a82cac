// Connects a script to the `ability` world.

import * as batch from "retick:rules/batch@1.0.0";
import * as context from "retick:rules/context@1.0.0";
import * as effects from "retick:rules/effects@1.0.0";
import * as entities from "retick:rules/entities@1.0.0";
import * as history from "retick:rules/history@1.0.0";
import * as log from "retick:rules/log@1.0.0";
import * as players from "retick:rules/players@1.0.0";
import * as space from "retick:rules/space@1.0.0";
import "../platform.js";
import { host } from "../host.js";
import { handover } from "../keep.js";
import { systemsOf } from "../rules.js";

Object.assign(host, { batch, context, effects, entities, history, log, players, space });

/** @param {Record<string, any>} main */
export const exportsOf = (main) => ({ ...systemsOf(main), handover });
