import { recall, remember } from './storage.js'
import { common } from './text.js'

// Relative, so that the page also works behind DSH's proxy.
const BASE = new URL('../', location.href)

export class Refusal extends Error {
  /** @param {string} code @param {string} text @param {any} [reply] */
  constructor(code, text, reply = {}) {
    super(text)
    this.code = code
    this.reply = reply
  }
}

/** @param {unknown} error @param {string[]} codes @returns {error is Refusal} */
export const refused = (error, ...codes) => error instanceof Refusal && codes.includes(error.code)

const away = () => new Refusal('AWAY', common('unreachable'))

/** @param {string} path @param {RequestInit} [init] */
export async function send(path, init = {}) {
  const token = recall('token', '')
  const headers = { ...init.headers, ...(token ? { Authorization: `Bearer ${token}` } : {}) }
  const response = await fetch(new URL(path, BASE), { ...init, headers }).catch(() => null)
  if (!response || response.status > 500) throw away()
  if (response.status === 401) throw new Refusal('UNAUTHORIZED', common('signedOut'))
  return response
}

/** @param {Response} response @returns {Promise<any>} */
async function accepted(response) {
  const reply = await response.json().catch(() => null)
  if (!reply) throw away()
  if (reply.ok === false || !response.ok) throw new Refusal(reply.code, reply.error, reply)
  return reply
}

/** @typedef {Record<string, string | number | undefined>} Query Blank values are left out. */

/** @param {string} path @param {Query} query */
function sendQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '')
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]))
  return send(given.length ? `${path}?${search}` : path)
}

/** @param {string} path @param {Query} [query] */
export const get = async (path, query = {}) => accepted(await sendQuery(path, query))

/** @param {string} path @param {Query} query */
export const getFile = async (path, query) => fileIn(await sendQuery(path, query))

/** @param {string} path @param {object} body @param {Record<string, string>} [headers] */
function sendJson(path, body, headers) {
  const sent = { 'Content-Type': 'application/json', ...headers }
  return send(path, { method: 'POST', headers: sent, body: JSON.stringify(body) })
}

/** @param {string} path @param {object} [body] @param {Record<string, string>} [headers] */
export async function post(path, body = {}, headers = {}) {
  return accepted(await sendJson(path, body, headers))
}

/** @param {string} path @param {object} body */
export const postForFile = async (path, body) => fileIn(await sendJson(path, body))

/** @param {Response} response */
async function fileIn(response) {
  const disposition = response.headers.get('Content-Disposition')
  if (!disposition) await accepted(response)
  return new File([await response.blob()], decodeURIComponent(disposition?.split("''")[1] ?? ''))
}

/** @param {string} code */
export async function signIn(code) {
  remember('token', (await post('signin', {}, { 'X-Signin-Code': code })).token)
}
