export * from './gate/exports.ts';
export * from './loop/exports.ts';
export * from './tool/exports.ts';
export * from './toolbox/exports.ts';
