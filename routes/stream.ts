/** A response body that asks for each piece only when the last one has been taken. */
export function streamOf(pieces: AsyncGenerator<string>): ReadableStream {
  return new ReadableStream({
    async pull(controller) {
      let piece = await pieces.next();
      while (piece.value === "") piece = await pieces.next();
      if (piece.done) controller.close();
      else controller.enqueue(Buffer.from(piece.value));
    },
  });
}
