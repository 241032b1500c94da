// Memory goes in as messages. They only ever extend the request, and DSH expands no {{templates}} in them.
import { beforeEachStep, KIND, message } from './conversation.js'

/** @import { Agent, Context, Message } from './host.js' */

// A question stands at one end of what was pasted with it.
const END_CHARS = 100_000

/** @param {Message[]} messages */
function typedByUser(messages) {
  const blocks = messages.filter(({ source }) => source.kind === 'user').flatMap(({ content }) => content)
  if (blocks.length === 0) return undefined
  const text = blocks.map((block) => block.text ?? '').join('\n')
  return text.length > 2 * END_CHARS ? `${text.slice(0, END_CHARS)}\n${text.slice(-END_CHARS)}` : text
}

export class Injection {
  /** @type {WeakMap<Agent, Set<string>>} The entries that each agent met through its own tool calls. */
  #met = new WeakMap()
  /** @type {WeakSet<Agent>} Agents whose briefing was empty, so that the history has no trace of it. */
  #toldNothing = new WeakSet()

  /**
   * @param {Agent} agent
   * @param {string[]} ids
   */
  noteSeen(agent, ids) {
    this.#met.set(agent, new Set([...(this.#met.get(agent) ?? []), ...ids]))
  }

  /**
   * @param {Context} ctx
   * @param {import('./daemon.js').Daemon} daemon
   * @param {import('./conversation.js').Identify} identify
   * @param {(guide: string) => Promise<void>} onGuide
   */
  attach(ctx, daemon, identify, onGuide) {
    beforeEachStep(ctx, async ({ agent, messages, signal }) => {
      // The history itself says what the model has seen: it survives a resume, and loses what compaction drops.
      const ours = agent.session.deriveMessages().filter(({ source }) => source?.kind === KIND)
      const briefedAt = ours.findLastIndex(({ source }) => source.opening)
      const opening = briefedAt < 0
      const typed = typedByUser(messages)
      if (typed === undefined && (!opening || this.#toldNothing.has(agent))) return undefined

      const sent = ours.slice(briefedAt).flatMap(({ source }) => source.ids ?? [])
      const seen = opening ? undefined : [...(this.#met.get(agent) ?? []), ...sent]
      const reply = await daemon.ask('/context', { session: identify(agent), message: typed, seen }, signal)
      if (typeof reply?.text !== 'string') return undefined
      await onGuide(reply.guide)
      const { text } = reply
      if (opening) {
        this.#met.delete(agent)
        if (text) this.#toldNothing.delete(agent)
        else this.#toldNothing.add(agent)
      }
      if (!text) return undefined
      const ids = [...reply.ids, ...reply.stamps]
      return message(text, { form: 'snapshot', sections: [{ name: KIND, text }], ids, opening })
    })
  }
}
