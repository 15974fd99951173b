export { type DataFile, FileError, type Position, readDataFile } from './files/data-file.ts';
export { loadTools, readToolFile, type ToolFile } from './files/tool-file.ts';
