import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { GformatError, openFile, openFolder, openUrl } from "gformat/node";
import { HttpSource } from "../dist/source/http.js";
import { RangeFile, serve, type Handler } from "./server.js";
import { load } from "./suite.js";

const { bytes } = load("valid", "example");
const signed = (origin: string) => `${origin.replace("//", "//me:P@SECRET@")}/g.gf?sig=SECRET#SECRET`;

/** All that a log could show of a value: messages, stacks, properties and causes. */
const printed = (value: unknown) => inspect(value, { depth: null, showHidden: true });

async function assertDiscreet(failing: Promise<unknown>, message: RegExp): Promise<void> {
  await assert.rejects(failing, (error) => {
    assert.ok(error instanceof GformatError);
    assert.match(error.message, message);
    assert.doesNotMatch(printed(error), /SECRET/);
    return true;
  });
}

test("a user and password in the URL go to the server as a header, and the query as it is", async (t) => {
  const served = new RangeFile(bytes);
  const seen = new Set<string>();
  const origin = await serve(t, (request, response) => {
    seen.add(`${request.url} ${request.headers.authorization}`);
    served.handle(request, response);
  });
  await openUrl(`${origin.replace("//", "//m%C3%A9:P@W%@")}/g.gf?sig=a%2Fb`);
  assert.deepEqual([...seen], [`/g.gf?sig=a%2Fb Basic ${Buffer.from("mé:P@W%").toString("base64")}`]);
});

test("no answer of a server brings a secret into an error", async (t) => {
  const cases: [RegExp, Handler][] = [
    [/status 403/, (q, r) => r.writeHead(403, q.url).end(q.url)],
    [/failed with UND_ERR_SOCKET/, (_, r) => r.destroy()],
    [/cannot fetch/, (q, r) => r.socket!.end(`not HTTP ${q.url}\r\n\r\n`)],
    [/cannot fetch/, (q, r) => r.writeHead(302, { location: `http://[${q.url}` }).end()],
    [/cannot fetch/, (q, r) => r.writeHead(302, { location: q.url }).end()],
    [/sent \(malformed\)/, (q, r) => r.writeHead(206, { "content-range": q.url }).end()],
    [/encoding \(malformed\)/, (q, r) => r.writeHead(206, { "content-encoding": q.url }).end()],
  ];
  for (const [message, handler] of cases) {
    const url = signed(await serve(t, handler));
    await assertDiscreet(openUrl(url), message);
    await assertDiscreet(openUrl([new URL(url), url]), message);
  }
});

test("nor does a mistake of the caller", async (t) => {
  const url = signed(await serve(t, new RangeFile(bytes).handle));
  await assertDiscreet(openUrl(url.replace("127.0.0.1", "[")), /URL is malformed/);
  await assertDiscreet(openUrl("g.gf?sig=SECRET"), /URL is malformed/);
  await assertDiscreet(openUrl(url.replace("http", "other")), /cannot fetch/);
  await assertDiscreet(openUrl(url, { request: { headers: { authorization: "SECRET\nSECRET" } } }), /a header/);
  await assertDiscreet(openUrl(url, { request: { referrer: "http://[?SECRET" } }), /cannot fetch/);
  await assertDiscreet(openUrl(url, { request: { signal: AbortSignal.abort(new Error(url)) } }), /aborted/);
  for (const path of [url, new URL(url)]) {
    await assertDiscreet(openFile(path), /only openUrl/);
    await assertDiscreet(openFolder(path), /only openUrl/);
  }
});

test("a source and an open graph print without secrets", async (t) => {
  const url = signed(await serve(t, new RangeFile(bytes).handle));
  const request = { headers: { "x-key": "SECRET" } };
  assert.doesNotMatch(printed([new HttpSource(url, request), await openUrl(url, { request })]), /SECRET/);
});
