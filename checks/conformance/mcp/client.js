// The client that the conformance suite runs against each of its servers. Its one argument is that server's URL.
import { discoverOAuthServerInfo } from '@modelcontextprotocol/client';
import { createToolbox } from 'toolcrib';
import { mcpTools } from 'toolcrib/mcp';

const MAX_LOGINS = 2;
const url = process.argv[2];
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

const oauth = {
  grant: scenario.includes('client-credentials') ? 'client_credentials' : undefined,
  clientId: scenario === 'auth/basic-cimd' ? 'https://conformance-test.local/client-metadata.json' : given.client_id,
  clientSecret: given.client_secret,
  privateKey: given.private_key_pem,
  algorithm: given.signing_algorithm,
  // Whoever registers a client knows its issuer. The suite doesn't tell it.
  issuer: given.client_id && (await discoverOAuthServerInfo(url)).authorizationServerUrl,
};
const tools = await mcpTools({ url, oauth, reads: ['*'] }, { tokens: new Map() });
const toolbox = createToolbox({ tools });

/** Stands for the user, whom the suite's authorization server sends straight back. */
async function logIn() {
  const address = await tools.logins.start('default', { redirectUrl: 'http://127.0.0.1/callback' });
  const response = await fetch(address, { redirect: 'manual' });
  await tools.logins.finish('default', { url: response.headers.get('location') });
}

async function needsLogin() {
  const said = tools.unavailable.map(({ reason }) => reason);
  for (const { name } of toolbox.tools()) {
    said.push((await toolbox.call({ name, arguments: name === 'add_numbers' ? { a: 1, b: 2 } : {} })).text);
  }
  return said.some((text) => text.includes('needs a login'));
}

for (let logins = 0; (await needsLogin()) && logins < MAX_LOGINS; logins++) await logIn();
await toolbox.close();
