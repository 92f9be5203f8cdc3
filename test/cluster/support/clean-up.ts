const steps = [];

export function onCleanUp(step) {
  steps.push(step);
}

/** Undoes everything that the file has set up, the latest first. Every test file needs `afterAll(cleanUp)`. */
export async function cleanUp() {
  const errors = [];
  for (const step of steps.splice(0).reverse()) await Promise.try(step).catch((error) => errors.push(error));
  if (errors.length > 0) throw new AggregateError(errors, "could not clean up");
}
