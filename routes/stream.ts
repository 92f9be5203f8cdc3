import type { Faults } from "../src/model/faults.ts";

/** A response body that asks for each piece only when the last one has been taken. An exception aborts the body. */
export function streamOf(pieces: AsyncGenerator<string>, faults: Faults): ReadableStream {
  return new ReadableStream({
    async pull(controller) {
      const next = (): Promise<IteratorResult<string>> =>
        pieces.next().catch((error) => {
          faults.report("admin", error);
          throw error;
        });
      let piece = await next();
      while (piece.value === "") piece = await next();
      if (piece.done) controller.close();
      else controller.enqueue(Buffer.from(piece.value));
    },
  });
}
