import { toast } from '../components/toasts.js'
import { get, refused } from '../lib/api.js'
import { change, resource } from '../lib/resource.js'
import { Task } from '../lib/task.js'
import { openFolderPanel } from './folder.js'
import { t } from './text.js'

/** @import { BackupStatus } from '../lib/types.js' */

// A scheduled backup announces nothing, so the clock is followed too.
export const backupStatus = resource(
  ['library', 'alerts', 'clock'],
  () => /** @type {Promise<BackupStatus>} */ (get('backup')),
)

export const backingUp = new Task()

export async function backUp() {
  await backingUp.run(async (headers) => {
    const { result } = await change('backup', {}, headers)
    toast(t('backedUp', { count: result.entryCount }))
  })
  if (refused(backingUp.error, 'NO_DIR')) openFolderPanel(backUp)
  else if (backingUp.error) throw backingUp.error
}
