import type { Command, Option } from "commander";

/** Adds the flags to a command, and lets a `ROUSE_*` environment variable set each. */
export function addOptions(command: Command, options: Option[]): Command {
  for (const option of options) {
    const variable = variableOf(option.name());
    // Commander would use an empty variable as the flag's value, and would turn a switch on even for "false".
    const value = process.env[variable];
    const unset = value === "" || (!option.required && meansOff(value ?? ""));
    command.addOption(unset ? option : option.env(variable));
  }
  return command;
}

/** The environment variable that sets a flag. */
export function variableOf(flag: string): string {
  return `ROUSE_${flag.toUpperCase().replaceAll("-", "_")}`;
}

/** Whether a variable's value leaves its switch off. */
export function meansOff(value: string): boolean {
  return /^(0|false|no|off)$/i.test(value);
}
