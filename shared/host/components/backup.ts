import { call } from '../../base/shell.ts';
import { backupSettingsOf } from '../../spec/backup-settings.ts';
import { backupFunctions } from '../backup-script.ts';
import { UNIT_HEADER } from '../systemd.ts';
import { type Component, Folder, type HostFile, type RenderInput, unitPath } from './component.ts';

const NAME = 'keelson-backup';
const TIMER = `${NAME}.timer`;
const TIMER_PATH = `/etc/systemd/system/${TIMER}`;

export const BACKUP_UNIT_PATHS = [unitPath(NAME), TIMER_PATH];

function unit(path: string, lines: string[]): HostFile {
  return { path, mode: '644', content: [UNIT_HEADER, ...lines, ''].join('\n') };
}

/** A timer on each etcd host, which needs no control plane. Changing it restarts nothing. */
export function renderBackup(input: RenderInput): Component {
  const { tickSeconds } = backupSettingsOf(input.spec);
  const folder = new Folder(NAME, input);
  const script = folder.add('backup.sh', `${backupFunctions(input)}\ntick\n`);
  const service = unit(unitPath(NAME), [
    '[Unit]',
    "Description=Keelson's backup of etcd",
    '',
    '[Service]',
    'Type=oneshot',
    `ExecStart=/bin/bash ${script}`,
    'Environment=LC_ALL=C',
    'Nice=10',
  ]);
  const timer = unit(TIMER_PATH, [
    '[Timer]',
    `OnActiveSec=${tickSeconds}`,
    `OnUnitInactiveSec=${tickSeconds}`,
    'AccuracySec=1',
    '',
    '[Install]',
    'WantedBy=timers.target',
  ]);
  return {
    name: NAME,
    // Before any API server uses a new key, so that no snapshot is saved without the keys to read it.
    phase: 'prepare',
    isUnit: false,
    ports: [],
    files: [...folder.files, service, timer],
    afterRestart: call('start_timer', NAME),
  };
}
