// A typed client over HTTP: npm install && buf generate && npx tsx typed.ts http://localhost:8080
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";

import { FeedService } from "./gen/broadsheet/v1/feeds_pb";
import { ReaderService } from "./gen/broadsheet/v1/readers_pb";

const transport = createConnectTransport({
  baseUrl: process.argv[2] ?? "http://localhost:8080",
  httpVersion: "1.1",
  useBinaryFormat: !process.argv.includes("--json"),
  defaultTimeoutMs: 60_000,
});
const [readers, feeds] = [createClient(ReaderService, transport), createClient(FeedService, transport)];
const options = { headers: { authorization: `Bearer ${process.env.BROADSHEET_API_KEY}` } };

await readers.recordEvents({ events: [{ reader: "r1", article: "a1" }] }, options);
const { feed } = await feeds.getFeed({ reader: "r1", limit: 5 }, options);
for (const item of feed?.items ?? []) console.log(item.article?.title);

try {
  await feeds.getEdition({ cluster: 999n }, options);
} catch (reason) {
  const error = ConnectError.from(reason);
  console.log(Code[error.code], error.rawMessage);
}
