import { get, Refusal } from './api.js'
import { redraw } from './dom.js'

const POLL_MS = 400

/** Work that a person waits for: one run at a time, with its progress and its refusal kept for the view. */
export class Task {
  busy = false
  /** @type {Refusal | undefined} */
  error = undefined
  /** @type {{ step: string, done: number, total: number } | undefined} */
  progress = undefined

  /** @param {(headers: Record<string, string>) => Promise<unknown>} work Given the header that reports progress. */
  async run(work) {
    if (this.busy) return
    const key = Math.random().toString(36).slice(2)
    Object.assign(this, { busy: true, error: undefined, progress: undefined })
    const timer = setInterval(async () => {
      this.progress = await get('progress', { key }).catch(() => undefined)
      redraw()
    }, POLL_MS)
    try {
      await work({ 'X-Progress': key })
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      this.error = error
    } finally {
      clearInterval(timer)
      this.busy = false
      redraw()
    }
  }
}
