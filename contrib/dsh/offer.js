// The tools and the guide. Both are kept on disk, so that a daemon that is away changes nothing in a request.
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readJson } from './launcher.js'

/** @import { Call, Context } from './host.js' */
/** @typedef {{name: string, description: string, inputSchema: object}} Definition */

// Among the sections about tools, ahead of MCP servers.
const GUIDE_ORDER = 3050
// With nothing saved to fall back on. DSH can keep the event loop busy for seconds while it boots.
const FIRST_OFFER_MS = 15_000

/** @param {any} tool */
function isDefinition(tool) {
  return /^[\w-]{1,64}$/.test(tool?.name ?? '') && typeof tool.description === 'string' && !!tool.inputSchema?.type
}

export class Offer {
  #ctx
  #daemon
  #file
  #run
  #guide = ''
  #adopted = ''
  /** @type {(() => void)[]} */
  #disposers = []

  /**
   * @param {Context} ctx
   * @param {import('./daemon.js').Daemon} daemon
   * @param {string} home
   * @param {(name: string, args: object, call: Call) => Promise<string>} run
   */
  constructor(ctx, daemon, home, run) {
    this.#ctx = ctx
    this.#daemon = daemon
    this.#file = join(home, 'dsh-tools.json')
    this.#run = run
    this.#adopt(readJson(this.#file))
    // DSH expands {{names}} in a section, and fails the turn on an unknown one. A variable's value is left alone.
    ctx.systemPrompt.section({ name: 'tagmemd', order: GUIDE_ORDER, text: () => this.#guide && '{{tagmemd}}' })
    ctx.on('system-prompt/assemble', (assembly, _, next) => {
      assembly.variables.tagmemd = this.#guide
      return next()
    })
  }

  async refresh() {
    const ms = this.#adopted ? undefined : FIRST_OFFER_MS
    const [listed, context] = await Promise.all([
      this.#daemon.ask('/tools', undefined, undefined, ms),
      this.#daemon.ask('/context', { seen: [] }, undefined, ms),
    ])
    if (!this.#adopt({ tools: listed?.tools, guide: context?.guide })) return
    try {
      const draft = `${this.#file}.${process.pid}`
      writeFileSync(draft, this.#adopted)
      renameSync(draft, this.#file)
    } catch (error) {
      this.#ctx.logger.warn(`tagmemd: the tool list was not saved (${error})`)
    }
  }

  /**
   * A new guide means that the dictionary or a setting has changed, and the tools with it.
   * @param {string} guide
   */
  async follow(guide) {
    if (guide !== this.#guide || !this.#adopted) await this.refresh()
  }

  /**
   * @param {{tools?: Definition[], guide?: string} | undefined} offer
   * @returns {boolean} Whether it was sound and new.
   */
  #adopt(offer) {
    if (typeof offer?.guide !== 'string' || !Array.isArray(offer.tools) || !offer.tools.every(isDefinition))
      return false
    const text = JSON.stringify(offer)
    if (text === this.#adopted) return false
    this.#adopted = text
    this.#guide = offer.guide
    for (const dispose of this.#disposers) dispose()
    this.#disposers = offer.tools.flatMap((tool) => this.#register(tool))
    return true
  }

  /** @param {Definition} tool */
  #register({ name, description, inputSchema }) {
    try {
      return this.#ctx.tools.register({
        name,
        description,
        parameters: inputSchema,
        output: {
          schema: { type: 'object' },
          render: (/** @type {object} */ _, /** @type {{text: string}} */ { text }) => [{ type: 'text', text }],
        },
        execute: async (/** @type {object} */ args, /** @type {Call} */ call) => ({
          text: await this.#run(name, args, call),
        }),
      })
    } catch (error) {
      this.#ctx.logger.warn(`tagmemd: ${name} is not offered; is an older memory plugin still on? (${error})`)
      return []
    }
  }
}
