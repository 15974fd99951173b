export {
  type ScriptedCall,
  type ScriptedModel,
  type ScriptedRequest,
  type ScriptedTurn,
  scriptedModel,
} from './loop/scripted-model.ts';
