import { InvalidArgumentError, Option } from "commander";
import { CONTROLLER_NAME, DEFAULT_CLASS } from "../../manifest/names.ts";
import { CONTROLLER_SYNTAX, LONGEST_CLASS, LONGEST_CONTROLLER } from "../../manifest/own-class.ts";
import { DNS_NAME } from "../../model/addresses/dns.ts";

/** `serve`, `check`, `install` and `uninstall` all take these. */
export function classOptions(): Option[] {
  return [
    new Option("--ingress-class <name>", "the class that the installation serves")
      .argParser(parseClass)
      .default(DEFAULT_CLASS),
    new Option(
      "--controller-name <name>",
      `its controller (default: ${CONTROLLER_NAME}, with -CLASS for another class)`,
    ).argParser(parseController),
  ];
}

function parseClass(text: string): string {
  if (text.length > LONGEST_CLASS)
    throw new InvalidArgumentError(
      `Expected at most ${LONGEST_CLASS} characters, since the controller is named after the class.`,
    );
  if (new RegExp(`^${DNS_NAME}$`).test(text)) return text;
  throw new InvalidArgumentError("A class's name has lower-case letters, digits, inner dashes and dots.");
}

function parseController(text: string): string {
  if (text.length <= LONGEST_CONTROLLER && new RegExp(`^${CONTROLLER_SYNTAX}$`).test(text)) return text;
  throw new InvalidArgumentError("Expected a domain and a path, such as example.com/rouse.");
}
