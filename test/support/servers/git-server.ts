// Git over HTTP, HTTPS and SSH, from Debian's programs. The web server also serves plain files.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureDebianLayer } from '../../../infra/lab/cache.ts';
import { run, settleAll } from '../../../infra/lab/run.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../../shared/pki/certificates.ts';
import { type Files, writeFiles } from '../files.ts';
import { curlIn, freePorts, type Network, startDaemon } from './daemon.ts';
import recipe from './git-server-root.sh?raw';

const CHROOT =
  'mount --bind "$2" "$1/srv" && mount --rbind /dev "$1/dev" && root=$1 && shift 2 && exec chroot "$root" "$@"';

export async function serversRoot(): Promise<string> {
  return join(await ensureDebianLayer({ name: 'git-server', script: recipe }, console.error), 'root');
}

/** Runs a program of that tree, with `directory` as its /srv. A pid namespace ends its children with it. */
export function inServersRoot(root: string, directory: string, argv: string[]): string[] {
  const unshare = ['unshare', '--mount', '--pid', '--fork', '--kill-child'];
  return [...unshare, 'sh', '-c', CHROOT, 'sh', root, directory, ...argv];
}

export interface GitServer {
  /** Asks for no login. */
  http: string;
  /** Asks for `user` and `password`, with a certificate from `ca`. */
  https: string;
  user: string;
  password: string;
  ca: string;
  knownHosts: string;
  /** What `http` and `https` serve, beside the repositories. */
  webRoot: string;
  urlOf(repository: string, scheme?: 'http' | 'https' | 'ssh'): string;
  /** Commits these changes, to a repository that it creates if need be. Returns the commit's hash. */
  commit(repository: string, files: Files): Promise<string>;
  git(repository: string, ...args: string[]): Promise<string>;
  /** Takes a line of `authorized_keys`. */
  authorize(publicKey: string): Promise<void>;
  stop(): Promise<void>;
}

function webConfig(address: string, port: number, securePort: number): string {
  return `server.modules = ("mod_auth", "mod_authn_file", "mod_alias", "mod_setenv", "mod_cgi", "mod_openssl")
server.document-root = "/srv/www"
server.upload-dirs = ("/srv")
server.stat-cache-engine = "disable"
server.bind = "${address}"
server.port = ${port}
$SERVER["socket"] == "${address}:${securePort}" {
  ssl.engine = "enable"
  ssl.pemfile = "/srv/tls.pem"
  auth.backend = "plain"
  auth.backend.plain.userfile = "/srv/users"
  auth.require = ("" => ("method" => "basic", "realm" => "git", "require" => "valid-user"))
}
$HTTP["url"] =^ "/repos" {
  alias.url = ("/repos" => "/usr/lib/git-core/git-http-backend")
  cgi.assign = ("" => "")
  setenv.set-environment = ("GIT_PROJECT_ROOT" => "/srv/repos", "GIT_HTTP_EXPORT_ALL" => "1")
}
`;
}

function sshConfig(address: string, port: number): string {
  return `ListenAddress ${address}:${port}
HostKey /srv/host_key
AuthorizedKeysFile /srv/authorized_keys
AuthenticationMethods publickey
PermitRootLogin yes
DisableForwarding yes
PerSourcePenalties no
StrictModes no
PidFile none
`;
}

export async function startGitServer(network: Network): Promise<GitServer> {
  const { address } = network;
  const root = await serversRoot();
  const directory = await mkdtemp(join(tmpdir(), 'keelson-git-'));
  const [port, securePort, sshPort] = (await freePorts(3)) as [number, number, number];
  const [user, password] = ['flux', randomBytes(20).toString('hex')];
  const authority = await createAuthority('git-ca');
  const serving = await issueCertificate(
    authority,
    { commonName: 'git', usages: ['server'], hosts: [address] },
    DAY_MS,
  );
  await writeFiles(directory, {
    'lighttpd.conf': webConfig(address, port, securePort),
    sshd_config: sshConfig(address, sshPort),
    'tls.pem': `${serving.certificate}\n${serving.key}`,
    users: `${user}:${password}\n`,
    'www/ready': '',
  });
  const hostKey = join(directory, 'host_key');
  await run('make a host key', {
    file: 'ssh-keygen',
    args: ['-q', '-t', 'ed25519', '-N', '', '-f', hostKey],
  });

  const origins = {
    http: `http://${address}:${port}`,
    https: `https://${address}:${securePort}`,
    ssh: `ssh://git@${address}:${sshPort}/srv`,
  };
  const serve = (argv: string[], probe: () => Promise<unknown>): ReturnType<typeof startDaemon> =>
    startDaemon(network, inServersRoot(root, directory, argv), { probe });
  const daemons = await settleAll([
    serve(['/usr/sbin/lighttpd', '-D', '-f', '/srv/lighttpd.conf'], () =>
      curlIn(network, `${origins.http}/ready`),
    ),
    serve(['/usr/sbin/sshd', '-D', '-e', '-f', '/srv/sshd_config'], () =>
      run('reach sshd', network.enter(['ssh-keyscan', '-t', 'ed25519', '-p', String(sshPort), address])),
    ),
  ]);

  const treeOf = (repository: string): string => join(directory, 'repos', repository);
  const git: GitServer['git'] = async (repository, ...args) => {
    const settings = ['GIT_CONFIG_GLOBAL=/dev/null', 'GIT_CONFIG_NOSYSTEM=1'];
    const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
    const command = { file: 'env', args: [...settings, 'git', ...author, '-C', treeOf(repository), ...args] };
    return (await run(`run git ${args[0]}`, command)).trim();
  };
  return {
    http: origins.http,
    https: origins.https,
    user,
    password,
    ca: authority.certificate,
    knownHosts: `[${address}]:${sshPort} ${await readFile(`${hostKey}.pub`, 'utf8')}`,
    webRoot: join(directory, 'www'),
    urlOf: (repository, scheme = 'http') => `${origins[scheme]}/repos/${repository}`,
    git,
    async commit(repository, files) {
      const isNew = !existsSync(treeOf(repository));
      await writeFiles(treeOf(repository), files);
      if (isNew) await git(repository, 'init', '--initial-branch=master');
      await git(repository, 'add', '--all');
      await git(repository, 'commit', '--message', `Change ${Object.keys(files).join(', ')}`);
      return git(repository, 'rev-parse', 'HEAD');
    },
    authorize: (publicKey) => appendFile(join(directory, 'authorized_keys'), `${publicKey}\n`),
    async stop() {
      await Promise.all(daemons.map((daemon) => daemon.stop()));
      await rm(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
