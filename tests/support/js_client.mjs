// A person on matrix-js-sdk who exchanges keys only with cross-signed devices.
// Reads one JSON request a line, and writes one JSON answer or piece of news a line.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [library, baseUrl, user, password] = process.argv.slice(2);
const tell = (news) => process.stdout.write(JSON.stringify(news) + "\n");
for (const level of ["log", "debug", "info", "warn", "trace", "error"]) console[level] = () => {};

const load = (path) => import(pathToFileURL(`${library}/lib/${path}`));
const sdk = await load("index.js");
const { OnlySignedDevicesIsolationMode } = await load("crypto-api/index.js");

const proof = { type: "m.login.password", identifier: { type: "m.id.user", user }, password };
const session = await sdk.createClient({ baseUrl }).loginRequest(proof);
let recovery;
const client = sdk.createClient({
  baseUrl,
  userId: session.user_id,
  deviceId: session.device_id,
  accessToken: session.access_token,
  cryptoCallbacks: { getSecretStorageKey: async ({ keys }) => [Object.keys(keys)[0], recovery.privateKey] },
});
await client.initRustCrypto({ useIndexedDB: false });
const crypto = client.getCrypto();
crypto.setDeviceIsolationMode(new OnlySignedDevicesIsolationMode());

const shown = new Set();
function show(event) {
  const [event_id, room, sender, type] = [event.getId(), event.getRoomId(), event.getSender(), event.getType()];
  if (event.status || shown.has(event_id) || sender === session.user_id) return;
  if (event.isDecryptionFailure()) {
    // The library judges a stranger's message before it has fetched their identity, and Element judges
    // it again at the next reload. This is that second look.
    const why = event.decryptionFailureReason;
    if (why === "UNSIGNED_SENDER_DEVICE") setTimeout(() => event.attemptDecryption(crypto), 500);
    return tell({ unreadable: event_id, why });
  }
  if (type !== "m.room.message" && type !== "m.reaction") return;
  shown.add(event_id);
  const content = { ...event.getOriginalContent(), "m.relates_to": event.getWireContent()["m.relates_to"] };
  tell({ seen: { event_id, room, sender, type, content, encrypted: event.isEncrypted() } });
}
client.on(sdk.ClientEvent.Event, show);
client.on(sdk.MatrixEventEvent.Decrypted, show);
const accepted = new Set();
client.on(sdk.ClientEvent.Sync, () => {
  for (const room of client.getRooms()) {
    if (room.getMyMembership() !== "invite" || accepted.has(room.roomId)) continue;
    accepted.add(room.roomId);
    client.joinRoom(room.roomId);
  }
  const joined = client.getRooms().filter((room) => room.getMyMembership() === "join" && !room.isSpaceRoom());
  const describe = (room) => ({ id: room.roomId, name: room.name, members: room.getMembers().map((m) => m.userId) });
  tell({ rooms: joined.map(describe) });
});

const started = new Promise((resolve) => client.once(sdk.ClientEvent.Sync, resolve));
const filter = new sdk.Filter(session.user_id);
filter.setTimelineLimit(100);
await client.startClient({ filter });
await started;
await crypto.bootstrapCrossSigning({ authUploadDeviceSigningKeys: (upload) => upload(proof) });

const requests = {
  send: async ({ room, type, content }) => (await client.sendEvent(room, type, content)).event_id,
  async create_room({ invite }) {
    const encryption = { type: "m.room.encryption", content: { algorithm: "m.megolm.v1.aes-sha2" } };
    return (await client.createRoom({ invite, is_direct: true, initial_state: [encryption] })).room_id;
  },
  async download({ file }) {
    const address = client.mxcUrlToHttp(file.url, undefined, undefined, undefined, false, true, true);
    const answer = await fetch(address, { headers: { Authorization: `Bearer ${session.access_token}` } });
    const key = await globalThis.crypto.subtle.importKey("jwk", file.key, "AES-CTR", false, ["decrypt"]);
    const cipher = { name: "AES-CTR", counter: Buffer.from(file.iv, "base64"), length: 64 };
    const data = await globalThis.crypto.subtle.decrypt(cipher, key, await answer.arrayBuffer());
    return Buffer.from(data).toString("base64");
  },
  async set_up_recovery() {
    recovery = await crypto.createRecoveryKeyFromPassphrase();
    await crypto.bootstrapSecretStorage({ createSecretStorageKey: async () => recovery });
    return recovery.encodedPrivateKey;
  },
};

tell({ answer: "ready" });
for await (const line of createInterface({ input: process.stdin })) {
  const { request, ...details } = JSON.parse(line);
  tell({ answer: await requests[request](details) });
}
process.exit(0);
