// Requests to the admin's routes. The token lasts as long as the tab.

import { recall, remember } from "../dom.js";

/** @import * as api from "../protocol.js" */

/**
 * What each `GET` route returns.
 * @typedef {object} Gets
 * @property {api.FilesReply} files
 * @property {api.UsageReply} usage
 * @property {api.AuditReply} audit
 * @property {api.ReportsReply} reports
 * @property {api.LobbyReply} lobby
 * @property {api.MapsReply} maps
 */

/**
 * What each `POST` route with a JSON body takes.
 * @typedef {object} Posts
 * @property {api.RevertRequest} revert
 * @property {api.VariantRequest} variant
 * @property {api.PlanRequest} plan
 * @property {api.SwapRequest} swap
 * @property {api.KickRequest} kick
 * @property {api.MuteRequest} mute
 * @property {api.BanRequest} ban
 * @property {api.UnbanRequest} unban
 * @property {api.AnnounceRequest} announce
 * @property {api.EndRequest} end
 * @property {api.InviteRequest} invite
 * @property {api.BoxesRequest} boxes
 */

const MAX_UPLOAD_BYTES = 64 << 20;

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let token = recall("sessionStorage", "admin-token");

export function hasToken() {
  return token !== null;
}

/** @param {string | null} value */
export function setToken(value) {
  // A header cannot carry anything else, and no token has it.
  token = value === null ? null : value.replace(/[^!-~]/g, "");
  remember("sessionStorage", "admin-token", token);
}

/**
 * @param {string} route
 * @param {BodyInit} [body]
 */
async function request(route, body) {
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(`api/${route}`, { method, body, headers: { Authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  /** @type {Partial<api.ErrorReply>} */
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(response.status, answer.error ?? `the server answered ${response.status}`);
}

/**
 * @template {keyof Gets} Route
 * @param {Route} route
 * @returns {Promise<Gets[Route]>}
 */
export async function get(route) {
  return (await request(route)).json();
}

/**
 * @template {keyof Posts} Route
 * @param {Route} route
 * @param {Posts[Route]} form
 * @returns {Promise<Route extends "plan" ? api.PlanReply : api.DoneReply>}
 */
export async function post(route, form) {
  return (await request(route, JSON.stringify(form))).json();
}

/**
 * @template {"upload" | "launch" | "catalogue"} Route
 * @param {Route} route
 * @param {File} file
 * @returns {Promise<Route extends "launch" ? api.LaunchReply : api.DoneReply>}
 */
export async function upload(route, file) {
  if (file.size > MAX_UPLOAD_BYTES) throw new Refusal(413, `${file.name} is larger than the limit of 64 MiB`);
  return (await request(`${route}?name=${encodeURIComponent(file.name)}`, file)).json();
}

/**
 * @param {string} route
 * @param {string} name
 */
export async function download(route, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(`${route}?name=${encodeURIComponent(name)}`)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  return { done: `saved ${name}` };
}
