import { counted } from '../../shared/contract/counted.ts';
import { type BackupStatus, placesOf, type Snapshot } from '../../shared/contract/snapshots.ts';

export function ageOf({ savedAt }: Pick<Snapshot, 'savedAt'>, nowMs: number): string {
  const minutes = Math.max(Math.floor((nowMs - Date.parse(savedAt)) / 60_000), 0);
  if (minutes < 120) return counted(minutes, 'minute');
  return minutes < 48 * 60
    ? counted(Math.floor(minutes / 60), 'hour')
    : counted(Math.floor(minutes / 1440), 'day');
}

export function formatBackups({ onHosts, inHome }: BackupStatus, nowMs: number): string {
  const isCopied = onHosts !== undefined && onHosts.savedAt === inHome?.savedAt;
  const known = [
    onHosts && { ...onHosts, inHome: isCopied },
    inHome && !isCopied ? { ...inHome, hosts: [], inS3: false, inHome: true } : undefined,
  ]
    .filter((backup) => backup !== undefined)
    .sort((a, b) => b.savedAt.localeCompare(a.savedAt));
  const [newest, older] = known.map(
    (backup) => `${backup.name}, ${ageOf(backup, nowMs)} old (${placesOf(backup)})`,
  );
  if (!newest) return 'Backups: none was seen at the last check';
  return `Backups: the newest seen is ${newest}${older ? `; older is ${older}` : ''}`;
}
