import type { StoredRecord } from './record-file.ts';

export interface Place {
  offset: number;
  length: number;
  expires: number;
}

function hasExpired({ expires }: Pick<Place, 'expires'>, nowMs: number): boolean {
  return expires > 0 && expires * 1000 < nowMs;
}

/** Where in the file each key's last record is. */
export class RecordIndex {
  readonly partitions = new Map<string, Map<string, Place>>();
  /** Of the records that still count. */
  bytes = 0;

  add({ partition, key, value, expires }: StoredRecord, offset: number, length: number, nowMs: number): void {
    const place = { offset, length, expires };
    if (value.length > 0 && !hasExpired(place, nowMs)) this.set(partition, key, place);
    else this.delete(partition, key);
  }

  dropExpired(nowMs: number): void {
    for (const [partition, places] of this.partitions) {
      for (const [key, place] of places) if (hasExpired(place, nowMs)) this.delete(partition, key);
    }
  }

  private set(partition: string, key: string, place: Place): void {
    const places = this.partitions.get(partition) ?? new Map<string, Place>();
    if (places.size === 0) this.partitions.set(partition, places);
    this.bytes += place.length - (places.get(key)?.length ?? 0);
    places.set(key, place);
  }

  private delete(partition: string, key: string): void {
    const places = this.partitions.get(partition);
    this.bytes -= places?.get(key)?.length ?? 0;
    if (places?.delete(key) && places.size === 0) this.partitions.delete(partition);
  }
}
