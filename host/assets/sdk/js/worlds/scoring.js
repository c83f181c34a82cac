// Connects a script to the `scoring` world.

import * as log from "retick:rules/log@1.0.0";
import "../platform.js";
import { host } from "../host.js";
import { scorerOf } from "../scoring.js";

Object.assign(host, { log });

/** @param {Record<string, any>} main */
export const exportsOf = (main) => ({ scorer: scorerOf(main) });
