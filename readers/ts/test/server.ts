import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";

export type Handler = (request: IncomingMessage, response: ServerResponse) => void;

/** Serves on loopback until the test ends, and gives the origin. */
export async function serve(t: TestContext, handler: Handler): Promise<string> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A file that is served in ranges. A test may swap its bytes and its ETag between requests. */
export class RangeFile {
  etag: string | undefined = '"1"';
  private sent: [offset: number, length: number][] = [];

  constructor(public bytes: Uint8Array) {}

  readonly handle: Handler = (request, response) => {
    const [first, last] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range!)!.slice(1).map(Number) as [number, number];
    const body = this.bytes.subarray(first, last + 1);
    const range = body.length ? `${first}-${first + body.length - 1}` : "*";
    this.sent.push([first, body.length]);
    if (this.etag) response.setHeader("etag", this.etag);
    response.writeHead(body.length ? 206 : 416, { "content-range": `bytes ${range}/${this.bytes.length}` }).end(body);
  };

  /** The ranges sent since the last call. */
  takeRanges(): [offset: number, length: number][] {
    return this.sent.splice(0);
  }

  takeLengths(): number[] {
    return this.takeRanges().map(([, length]) => length);
  }
}
