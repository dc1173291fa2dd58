import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';

/** Outlives the stack, unless the deployment that creates it is rolled back. */
export const RETAINED = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** How far back point-in-time recovery reaches. A restored table needs the blobs of its time. */
const RECOVERY_WINDOW = Duration.days(35);

/** The state. Secrets are sealed before they reach the table or the bucket, so neither needs the key itself. */
export class Storage extends Construct {
  readonly key = new Key(this, 'Key', {
    description: "Wraps the data keys of Keelson's specs and cluster keys. Without it they are lost.",
    enableKeyRotation: true,
    removalPolicy: RETAINED,
  });

  readonly table = new Table(this, 'Table', {
    partitionKey: { name: 'pk', type: AttributeType.STRING },
    sortKey: { name: 'sk', type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: 'expires',
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RETAINED,
  });

  readonly bucket = new Bucket(this, 'Bucket', {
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
}
