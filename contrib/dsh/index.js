// Connects DSH to the tagmemd daemon, which decides everything about memory.
import { attachCapture } from './capture.js'
import { identifier } from './conversation.js'
import { Daemon } from './daemon.js'
import { Injection } from './injection.js'
import { Launcher } from './launcher.js'
import { Offer } from './offer.js'
import { attachProxy } from './proxy.js'
import { attachSkills } from './skills.js'

export const name = 'tagmemd'
export const inject = ['systemPrompt', 'tools']

/**
 * @param {import('./host.js').Context} ctx
 * @param {import('./host.js').Config | null} [given]
 */
export function apply(ctx, given) {
  const config = given ?? {}
  const launcher = new Launcher(config)
  const daemon = new Daemon(launcher, (text) => ctx.logger.warn(text))
  const identify = identifier(ctx, config)
  const injection = new Injection()

  const offer = new Offer(ctx, daemon, launcher.home, async (tool, args, { agent, signal }) => {
    const body = { arguments: args, session: identify(agent) }
    const reply = await daemon.call(`/tools/${tool}`, body, signal).catch((error) => {
      throw new Error(`The memory daemon failed: ${error.message}. Go on without it; the user can run: tagmemd doctor`)
    })
    // Only a throw marks the result as an error.
    if (reply?.ok !== true) throw new Error(reply?.error)
    if (agent && tool.startsWith('memory_')) {
      const entries = /** @type {{id?: string}[]} */ (reply.data?.hits ?? [reply.data])
      injection.noteSeen(agent, [...entries.flatMap((entry) => entry?.id ?? []), ...(reply.stamps ?? [])])
    }
    return String(reply.text)
  })
  // DSH waits for this before a conversation's first request, whereas a step's tools are fixed before its hooks run.
  ctx.on('agent/created', () => offer.refresh())
  injection.attach(ctx, daemon, identify, (guide) => offer.follow(guide))
  attachSkills(ctx, daemon)
  attachCapture(ctx, daemon)
  attachProxy(ctx, launcher)
  // DSH's own start need not wait for the daemon's.
  launcher.connect(true).then(
    ({ socket }) => socket.destroy(),
    () => {},
  )
}
