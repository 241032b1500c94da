// Finds the daemon, and starts it when it is down.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const START_MS = 60_000
const RIVAL_MS = 2_000
const PAUSE_AFTER_FAILURE_MS = 30_000
const ALREADY_RUNNING_EXIT = 4

/** @typedef {{socket: import('node:net').Socket, host: string, token: string}} Connection */

/** @param {string | URL} path */
export function readJson(path) {
  try {
    return JSON.parse(readFileSync(path, 'utf8'))
  } catch {
    return undefined
  }
}

/** The daemon's own default. */
function defaultHome() {
  const { LOCALAPPDATA, XDG_DATA_HOME } = process.env
  if (process.platform === 'win32') return join(LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'tagmemd')
  const usual = process.platform === 'darwin' ? 'Library/Application Support' : '.local/share'
  return join(XDG_DATA_HOME?.trim() || join(homedir(), usual), 'tagmemd')
}

export class Launcher {
  /** @type {Promise<void> | undefined} */
  #starting
  #command
  #autoStart

  /** @param {import('./host.js').Config} config */
  constructor(config) {
    // `tagmemd install` leaves this file, because DSH may run without the shell's PATH and variables.
    const installed = readJson(new URL('./launch.json', import.meta.url))
    const home = config.home || process.env.TAGMEMD_HOME?.trim() || installed?.home || defaultHome()
    this.home = resolve(home.replace(/^~(?=$|[\\/])/, homedir))
    this.#command = config.command ?? installed?.command ?? ['tagmemd', 'serve']
    this.#autoStart = config.autoStart ?? true
  }

  /**
   * A socket of our own, which no proxy setting can redirect.
   * @param {boolean} start
   * @returns {Promise<Connection>}
   */
  async connect(start) {
    let connection = await this.#open()
    if (!connection && start && this.#autoStart) {
      this.#starting ??= this.#start().then(
        () => this.#forgetStart(),
        (error) => {
          setTimeout(() => this.#forgetStart(), PAUSE_AFTER_FAILURE_MS).unref()
          throw error
        },
      )
      await this.#starting
      connection = await this.#open()
    }
    if (!connection) throw new Error('it is not running')
    return connection
  }

  #forgetStart() {
    this.#starting = undefined
  }

  /** @returns {Promise<Connection | undefined>} */
  async #open() {
    try {
      const { url, token, pid } = readJson(join(this.home, 'daemon.json'))
      // Another account's program may have a dead daemon's port by now, and must not be sent the token.
      process.kill(pid, 0)
      const { port } = new URL(url)
      const socket = connect({ host: '127.0.0.1', port: Number(port), noDelay: true })
      await once(socket, 'connect')
      return { socket, host: `127.0.0.1:${port}`, token }
    } catch {
      return undefined
    }
  }

  async #start() {
    mkdirSync(this.home, { recursive: true, mode: 0o700 })
    const log = join(this.home, 'last-start.txt')
    for (let tries = 0; tries < 2; tries++) {
      const child = await this.#spawn(log)
      if (await this.#comesUp(START_MS, () => child.exitCode === null && !child.signalCode)) return
      if (child.exitCode !== ALREADY_RUNNING_EXIT) break
      // Another daemon has the place, and is still loading or about to leave.
      if (await this.#comesUp(RIVAL_MS)) return
    }
    throw new Error(`it did not start: ${readFileSync(log, 'utf8').trim().slice(-300)}`)
  }

  /** @param {string} log */
  async #spawn(log) {
    const output = openSync(log, 'w')
    const [program, ...rest] = this.#command
    const child = spawn(program, rest, {
      cwd: this.home,
      env: { ...process.env, TAGMEMD_HOME: this.home, PYTHONIOENCODING: 'utf-8' },
      stdio: ['ignore', 'ignore', output],
      detached: true,
      windowsHide: true,
    })
    closeSync(output)
    child.unref()
    await once(child, 'spawn')
    return child
  }

  /** @param {number} ms */
  async #comesUp(ms, isHopeful = () => true) {
    for (const deadline = Date.now() + ms; Date.now() < deadline && isHopeful(); await sleep(50)) {
      if ((await this.#open())?.socket.destroy()) return true
    }
    return false
  }
}
