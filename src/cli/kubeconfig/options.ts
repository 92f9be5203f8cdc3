import { Option } from "commander";

// These are apart from `connect`, so that printing the help does not load the Kubernetes client.

export function kubeconfigOption(): Option {
  return new Option("--kubeconfig <file>", "the credentials to use (default: $KUBECONFIG, else ~/.kube/config)");
}

export function contextOption(): Option {
  return new Option("--context <name>", "the kubeconfig's context to use");
}
