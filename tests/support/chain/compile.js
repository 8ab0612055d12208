// Prints the token's ABI, and the code that it has once it is deployed.
import { readFileSync } from "node:fs";
import solc from "solc";

const input = {
  language: "Solidity",
  sources: { "Token.sol": { content: readFileSync("Token.sol", "utf8") } },
  settings: {
    // Nine arguments are too many for the older code generator's stack.
    viaIR: true,
    optimizer: { enabled: true },
    outputSelection: { "*": { Token: ["abi", "evm.deployedBytecode.object"] } },
  },
};
const { contracts, errors } = JSON.parse(solc.compile(JSON.stringify(input)));
if (!contracts) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));
const { abi, evm } = contracts["Token.sol"].Token;
console.log(JSON.stringify({ abi, code: `0x${evm.deployedBytecode.object}` }));
