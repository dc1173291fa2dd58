import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';

/** Outlives the stack, unless the deployment that creates it is rolled back. */
export const RETAINED = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** How far back point-in-time recovery reaches. A restored table needs the blobs of its time. */
const RECOVERY_WINDOW = Duration.days(35);

export interface StateOptions {
  /**
   * A symmetric key whose policy lets the account's IAM policies grant its use. It can never be changed.
   * @default a new key
   */
  key?: IKey;
  /**
   * Those that another stack kept, or their restored copies. They need their `key`.
   * @default new and empty ones
   */
  adopt?: { table: ITable; bucket: IBucket };
}

/** The state. Secrets are sealed before they reach the table or the bucket. */
export class Storage extends Construct {
  readonly key: IKey;
  readonly table: ITable;
  readonly bucket: IBucket;

  constructor(scope: Construct, id: string, { key, adopt }: StateOptions = {}) {
    super(scope, id);
    if (adopt && !key) throw new Error('`state.adopt` needs `state.key`, which sealed what is in them.');
    this.key = key ?? this.newKey();
    this.table = adopt?.table ?? this.newTable();
    this.bucket = adopt?.bucket ?? this.newBucket();
  }

  private newKey(): Key {
    return new Key(this, 'Key', {
      description: "Wraps the data keys of Keelson's specs and cluster keys. Without it they are lost.",
      enableKeyRotation: true,
      // Or a rollback would keep the table, and delete the key that it needs.
      removalPolicy: RemovalPolicy.RETAIN,
    });
  }

  private newTable(): Table {
    return new Table(this, 'Table', {
      partitionKey: { name: 'pk', type: AttributeType.STRING },
      sortKey: { name: 'sk', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
      timeToLiveAttribute: 'expires',
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      // Addresses and the audit trail are not sealed.
      encryptionKey: this.key,
      deletionProtection: true,
      // A rollback that tried to delete it would fail.
      removalPolicy: RemovalPolicy.RETAIN,
    });
  }

  private newBucket(): Bucket {
    const bucket = new Bucket(this, 'Bucket', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      versioned: true,
      lifecycleRules: [
        { noncurrentVersionExpiration: RECOVERY_WINDOW, expiredObjectDeleteMarker: true },
        // Or each backup that was replaced would be paid for through that whole window. The shorter rule wins.
        { prefix: 'snapshots/', noncurrentVersionExpiration: Duration.days(1) },
      ],
      removalPolicy: RETAINED,
    });
    bucket.policy?.applyRemovalPolicy(RETAINED);
    return bucket;
  }
}
