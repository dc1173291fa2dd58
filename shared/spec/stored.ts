import type { z } from 'zod';
import { shapeOf } from '../format/shape.ts';
import { fieldsSchema, type Spec } from './schema.ts';

const { nodes, bastion_host, services } = fieldsSchema.shape;
const service = services.unwrap().shape;
const login = { port: true, user: true } as const;
const range = { service_cluster_ip_range: true } as const;

/** The fields as `completeSpec` leaves them. */
const completeSchema = fieldsSchema.omit({ extends: true, node_groups: true }).extend({
  nodes: nodes
    .unwrap()
    .element.omit({ groups: true })
    .required({ ...login, internal_address: true, hostname_override: true })
    .array(),
  bastion_host: bastion_host.unwrap().required(login).optional(),
  services: services.unwrap().extend({
    'kube-api': service['kube-api'].unwrap().required(range),
    'kube-controller': service['kube-controller'].unwrap().required(range),
    kubelet: service.kubelet
      .unwrap()
      .omit({ infra_container_image: true })
      .required({ cluster_dns_server: true }),
  }),
});

/** A spec that was accepted once. It is read as it was written: no check judges it again, and no default is added. */
export const storedSpecSchema: z.ZodType<Spec> = shapeOf(completeSchema);
