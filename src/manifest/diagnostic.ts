/** A mistake or a warning about a file. Lines and columns count from 1. */
export interface Diagnostic {
  file: string;
  line?: number;
  column?: number;
  field?: string;
  message: string;
}

/** `FILE:LINE:COLUMN: FIELD: MESSAGE`, the form that editors link to. */
export function formatDiagnostic({ file, line, column, field, message }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return [place, field, message].filter(Boolean).join(": ");
}
