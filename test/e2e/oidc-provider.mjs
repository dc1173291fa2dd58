// A real OpenID provider. Usage: oidc-provider.mjs ISSUER CERTIFICATE KEY
// Its own pages for development sign anyone in. A login of the form NAME@GROUP is in that group.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import Provider from 'oidc-provider';

const [issuer, certificate, key] = process.argv.slice(2);
const provider = new Provider(issuer, {
  clients: [
    { client_id: 'kubernetes', token_endpoint_auth_method: 'none', redirect_uris: ['http://localhost:8000'] },
  ],
  claims: { email: ['email', 'email_verified'], groups: ['groups'] },
  conformIdTokenClaims: false,
  findAccount: (_, login) => ({
    accountId: login,
    claims: () => ({
      sub: login,
      email: `${login}.example.com`,
      email_verified: true,
      groups: [login.split('@')[1]],
    }),
  }),
});
const { hostname, port } = new URL(issuer);
createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, provider.callback()).listen(
  port,
  hostname,
  () => console.log('Listening'),
);
