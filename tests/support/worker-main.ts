/** Runs the module that it is given, keeping its `Deno.serve` to loopback. See worker.ts. */

const [entry, port] = Deno.args;
const serve = Deno.serve;

function serveOnLoopback(...given: unknown[]): Deno.HttpServer {
  const handler = given.find((argument) => typeof argument === "function");
  return serve({
    ...given.find((argument) => typeof argument === "object"),
    hostname: "127.0.0.1",
    port: Number(port),
    onListen: ({ port }) => console.log(`worker listening on ${port}`),
  }, handler as Deno.ServeHandler);
}
Object.defineProperty(Deno, "serve", { value: serveOnLoopback });

// The pipe closes when the parent ends, however it ends.
Deno.stdin.readable.pipeTo(new WritableStream()).finally(() => Deno.exit());

await import(entry);
