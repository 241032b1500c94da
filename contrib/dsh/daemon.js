// Calls the daemon's API without ever holding up a turn for long.
import { once } from 'node:events'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

export const API = '/tag-memory-api'
const ANSWER_MS = 4_000
const START_MS = 12_000
const TOOL_MS = 20_000
const PROBE_MS = 60_000

/**
 * @param {import('./launcher.js').Connection} connection
 * @param {import('node:http').RequestOptions & {headers?: import('node:http').OutgoingHttpHeaders}} options
 */
export function send({ socket, host, token }, options) {
  const headers = { ...options.headers, host, authorization: `Bearer ${token}`, connection: 'close' }
  return request({ ...options, headers, createConnection: () => socket })
}

class Late extends Error {}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
function within(work, ms, signal) {
  const done = new AbortController()
  const stops = AbortSignal.any(signal ? [signal, done.signal] : [done.signal])
  const late = sleep(ms, null, { signal: stops, ref: false }).then(() => {
    throw new Late(`no answer in ${ms / 1000} s`)
  })
  return Promise.race([work, late]).finally(() => done.abort())
}

export class Daemon {
  #launcher
  #warn
  #lastWarning = ''
  #isStalled = false

  /**
   * @param {import('./launcher.js').Launcher} launcher
   * @param {(text: string) => void} warn
   */
  constructor(launcher, warn) {
    this.#launcher = launcher
    this.#warn = warn
  }

  /**
   * For hooks: the reply, or undefined whatever went wrong. A GET if there is no body.
   * @param {string} path
   * @param {object} [body]
   * @param {AbortSignal} [signal]
   */
  async ask(path, body, signal, ms = ANSWER_MS) {
    try {
      const reply = await this.call(path, body, signal, ms)
      if (reply.ok !== true) throw new Error(reply.error)
      this.#lastWarning = ''
      return reply
    } catch (error) {
      const warning = `tagmemd: going on without memory (${error})`
      if (warning !== this.#lastWarning && !signal?.aborted) this.#warn(warning)
      this.#lastWarning = warning
      return undefined
    }
  }

  /**
   * @param {string} path
   * @param {object} [body]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async call(path, body, signal, ms = TOOL_MS) {
    if (this.#isStalled) throw new Error('it is not answering')
    try {
      return await this.#exchange(path, body, ms, signal)
    } catch (error) {
      if (error instanceof Late) this.#standBack()
      throw error
    }
  }

  /** A hung daemon costs one wait, not one for each step: nothing more is sent until it answers again. */
  async #standBack() {
    if (this.#isStalled) return
    this.#isStalled = true
    await this.#exchange('/alerts', undefined, PROBE_MS, undefined, true).catch(() => {})
    this.#isStalled = false
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {number} ms
   * @param {AbortSignal} [signal]
   */
  async #exchange(path, body, ms, signal, inBackground = false) {
    const connecting = this.#launcher.connect(true)
    try {
      const connection = await within(connecting, START_MS, signal)
      if (inBackground) connection.socket.unref()
      const headers = { 'content-type': 'application/json' }
      const sent = send(connection, { method: body ? 'POST' : 'GET', path: API + path, headers })
      // A message cut inside an emoji holds half a character, which is not valid JSON text.
      sent.end(
        body && JSON.stringify(body, (_, value) => (typeof value === 'string' ? `${Buffer.from(value)}` : value)),
      )
      sent.on('error', () => {})
      const reply = once(sent, 'response').then(([response]) => json(response))
      return await within(reply, ms, signal)
    } finally {
      connecting.then(({ socket }) => socket.destroy()).catch(() => {})
    }
  }
}
