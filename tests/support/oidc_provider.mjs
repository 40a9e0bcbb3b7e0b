// node-oidc-provider on loopback, with its development login form. Arguments: library, port, redirect address.
const [library, port, redirect] = process.argv.slice(2);
const { default: Provider } = await import(`${library}/lib/index.js`);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "patchroom", client_secret: "client-secret", redirect_uris: [redirect] }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  pkce: { required: () => true },
  findAccount: (_, login) => ({
    accountId: login,
    claims: () => ({ sub: login, email: `${login}@example.org`, email_verified: login !== "unverified" }),
  }),
});
provider.listen(Number(port), "127.0.0.1", () => console.log("ready"));
