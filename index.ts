export type { AgentApiOptions } from './infra/aws/agent-api.ts';
export type { ApiOptions } from './infra/aws/api.ts';
export { KeelsonCluster, type KeelsonClusterProps } from './infra/aws/cluster.ts';
export type { HostNetwork } from './infra/aws/functions.ts';
export { Keelson, type KeelsonProps } from './infra/aws/keelson.ts';
export type { StateOptions } from './infra/aws/storage.ts';
export { type AwsTransportOptions, awsTransport } from './infra/aws/transport.ts';
export { tokenTransport } from './infra/embedded/token-transport.ts';
export type { ClusterSpec, StoredSecretReference } from './infra/resource/declared-spec.ts';
export type { Grant, GrantRequest, IssuedToken, Token, TokenRequest } from './shared/contract/access.ts';
export type { AgentManifest, AgentStatus } from './shared/contract/agent.ts';
export { ApiError, type ApiRequest, KeelsonClient, type Transport } from './shared/contract/client.ts';
export type { ClusterStatus, ClusterSummary, Outputs } from './shared/contract/cluster.ts';
export type { Notice, OutcomeEvent } from './shared/contract/events.ts';
export type { Execution, ExecutionDetail, ProgressEvent } from './shared/contract/execution.ts';
export type {
  FleetApplyRequest,
  FleetDetail,
  FleetMember,
  FleetPlanRequest,
  FleetPreview,
  FleetRemoveRequest,
  FleetSummary,
  Rollout,
} from './shared/contract/fleet.ts';
export type { ConfigurationStatus, ExtensionStatus, ObjectStatus } from './shared/contract/flux.ts';
export type { Inventory } from './shared/contract/heartbeat.ts';
export type {
  AuditEntry,
  Finding,
  HistoryEvent,
  HostDiagnosis,
  StoredSpec,
} from './shared/contract/history.ts';
export type { KubeVipManifest, KubeVipRequest } from './shared/contract/kube-vip.ts';
export type { KeylessKubeconfig, Kubeconfig, KubeconfigRequest } from './shared/contract/kubeconfig.ts';
export type { Plan } from './shared/contract/plan.ts';
export type { RepairStatus } from './shared/contract/repair.ts';
export type { ApplyRequest } from './shared/contract/requests.ts';
export type { RotateRequest } from './shared/contract/rotation.ts';
export type {
  ConnectionSettings,
  EndpointConnection,
  Scope,
  ScopeDetail,
  ScopeSettings,
} from './shared/contract/scopes.ts';
export type { SelfTest } from './shared/contract/self-test.ts';
export type { RestoreRequest, Snapshot } from './shared/contract/snapshots.ts';
export type { Inheritance, TakeoverRequest, TakeoverStage } from './shared/contract/takeover.ts';
export type { Warning } from './shared/contract/warnings.ts';
export { type NodeSpec, type Spec, specSchema } from './shared/spec/schema.ts';
