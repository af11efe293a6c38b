// Records a click and prints a feed: npm install && node feed.js localhost:50051
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const protos = loader.loadSync(["broadsheet/v1/readers.proto", "broadsheet/v1/feeds.proto"], {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  defaults: true,
});
const { ReaderService, FeedService } = grpc.loadPackageDefinition(protos).broadsheet.v1;
const address = process.argv[2] ?? "localhost:50051";
const readers = new ReaderService(address, grpc.credentials.createInsecure());
const feeds = new FeedService(address, grpc.credentials.createInsecure());

await promisify(readers.recordEvents).call(readers, { events: [{ reader: "r1", article: "a1" }] });
const { feed } = await promisify(feeds.getFeed).call(feeds, { reader: "r1", limit: 5 });
for (const item of feed.items) console.log(item.article.title, `(${item.reason})`);
