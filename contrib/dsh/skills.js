// Published cards, as skills in DSH's catalogue.
/** @import { Context } from './host.js' */

const PROVIDER = 'tagmemd'
// Between the project's own skill files, which win, and the user's.
const RANK = 250
const AS_SKILL = { invocation: { modelInvocable: true, userInvocable: true }, source: 'runtime', provider: PROVIDER }

/**
 * One skill that DSH finds invalid fails every later turn.
 * @param {any} skill
 */
function isValid(skill) {
  const { name, description } = skill ?? {}
  return typeof name === 'string' && /^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) && !!description?.trim?.()
}

/**
 * @param {Context} ctx
 * @param {import('./daemon.js').Daemon} daemon
 */
export function attachSkills(ctx, daemon) {
  ctx.inject(['skills'], (scope) => {
    /** @type {Map<string | undefined, object[]>} The last list for each directory. */
    const known = new Map()
    /** @type {unknown} */
    let revision
    let invalidate = () => {}

    scope.skills.registerProvider((control) => {
      invalidate = () => control.invalidate()
      return {
        name: PROVIDER,
        async list({ cwd, signal }) {
          const reply = await daemon.ask('/cards/skills', { session: { cwd } }, signal)
          if (Array.isArray(reply?.skills)) {
            /** @type {{name: string, description: string}[]} */
            const skills = reply.skills.filter(isValid)
            known.set(
              cwd,
              skills.map(({ name, description }) => ({ name, description, ...AS_SKILL, rank: RANK, locator: { cwd } })),
            )
          } else revision = undefined
          // Calling the list incomplete would make DSH hold back everyone else's skills too.
          return known.get(cwd) ?? []
        },
        async get({ name, description, locator }, { signal }) {
          const reply = await daemon.ask('/cards/skill', { session: locator, name }, signal)
          if (typeof reply?.content !== 'string') return undefined
          return { name, description, ...AS_SKILL, content: reply.content }
        },
      }
    })

    // DSH caches the catalogue, and reads it after `next`. Cards also change on the page and in an editor.
    scope.on('agent/pre-step', async ({ signal }, next) => {
      const reply = await daemon.ask('/cards/skills', {}, signal)
      if (reply && reply.revision !== revision) {
        revision = reply.revision
        invalidate()
      }
      return next()
    })
  })
}
